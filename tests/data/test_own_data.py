"""Users' tables and image folders, as they really come; and the shifted streams."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

from regrow.data.own_images import read_images
from regrow.data.own_table import read_table
from regrow.data.report import report
from regrow.data.shifts import shifted
from regrow.studies.streams.preparing import encoded

TABLE = "size,kind,label\n1.5,big,cat\n2.25,small,None\n,big,cat\n-3,small,\n"


def read(tmp_path, text, **settings):
    (tmp_path / "rows.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(data=tmp_path / "rows.csv", **{"label_column": "label"} | settings)


def test_a_clean_table(tmp_path):
    table = read(tmp_path, TABLE)
    assert table["class"].values.tolist() == ["None", "cat"]
    assert table.label.values.tolist() == [1, 0, 1, -1]
    np.testing.assert_array_equal(table.number.sel(number_column="size"), [1.5, 2.25, np.nan, -3])
    assert table.text.sel(text_column="kind").values.tolist() == ["big", "small"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ", ").replace("label", " Label "),
        "Pets, by size,,\n,,\n" + TABLE + ",,\n\n",
        TABLE.replace("\n", ",,\n"),
        TABLE.replace("\n,big", "\n,\uff42ig"),
        TABLE.replace("\n,big", "\nN/A,Big"),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(TABLE.splitlines())),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    found, clean = read(tmp_path, text), read(tmp_path, TABLE)
    xr.testing.assert_equal(found.drop_vars("text"), clean.drop_vars("text"))
    np.testing.assert_array_equal(encoded(found, 4), encoded(clean, 4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("label", "pet"), "set label_column"),
        (TABLE.replace("1.5", '"1,500"'), "row 2 of 'size' holds '1,500'"),
        (TABLE.replace("2.25", "2 kg"), "row 3 of 'size' holds '2 kg'"),
        (TABLE.replace("None", "Cat"), "differ only in case"),
        (TABLE.replace("None", "cat."), "'cat', 'cat.' differ only"),
        (TABLE.replace("kind", "Size"), "two columns are named 'size'"),
        (TABLE + "1,big,cat,9\n", "line 6"),
        ("x,label\n1,a\n2,a\n3,b\n", "set shuffle: true"),
        (TABLE.encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_doubtful_tables_are_refused_by_name(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"rows\.csv: .*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("spelling", ["NA", "n/a", "Unknown", "?", "NULL", "-"])
def test_an_unknown_label_never_comes(tmp_path, spelling):
    xr.testing.assert_identical(read(tmp_path, TABLE[:-1] + spelling), read(tmp_path, TABLE))


def test_minus_is_a_class_beside_plus(tmp_path):
    assert read(tmp_path, "x,label\n1,+\n2,-\n3,+\n").label.values.tolist() == [0, 1, 0]


def test_a_header_may_wrap(tmp_path):
    table = read(tmp_path, "Pets,,\n" + TABLE.replace("size", '"size\n(kg)"'))
    assert table.column[0] == "size (kg)"
    np.testing.assert_array_equal(table.number, read(tmp_path, TABLE).number)


def column_of(values):
    return "x,label\n" + "".join(f'"{value}",{"ab"[n % 2]}\n' for n, value in enumerate(values))


@pytest.mark.parametrize(
    "values",
    [["18-25", "26–40", "65+", "<18"], ["0", "1", "2", "3+"], ["1st", "2nd", "3rd", "3-door"]],
)
def test_bands_and_codes_are_categories(tmp_path, values):
    assert encoded(read(tmp_path, column_of(values * 10)), 40).shape == (40, 4)


@pytest.mark.parametrize("pattern", ["{} kg", "{}kg", "${}", "{}%", "{}²", "{} m/s", "2024-03-{}"])
def test_a_number_with_a_unit_or_a_power_is_no_category(tmp_path, pattern):
    with pytest.raises(ValueError, match=r"row 2 of 'x' holds"):
        read(tmp_path, column_of(map(pattern.format, range(10, 30))))


@pytest.mark.parametrize("last", ["435,Total", "14.5,Average", "435,", "435,Summe", "Total,"])
def test_a_row_of_totals_is_named(tmp_path, last):
    with pytest.raises(ValueError, match="row 32 is a total"):
        read(tmp_path, column_of(range(30)) + last)


def test_a_column_of_delays(tmp_path):
    table = read(tmp_path, "x,wait,label\n1,3,a\n2,,b\n3,0,a\n", delay_column="Wait")
    np.testing.assert_array_equal(table.delay, [3, np.nan, 0])
    assert table.sizes["column"] == 1


MADE = pd.Series(pd.to_datetime(["2024-03-14 10:00", "2024-03-12 09:30", "2024-03-13 00:00"]))
WAIT = pd.to_timedelta(["2h", "30h", None])


@pytest.mark.parametrize("is_duration", [False, True])
@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %H:%M", "%d.%m.%Y %H:%M", "%d %b %Y %H:%M"],
)
def test_times_order_the_rows_and_say_when_labels_come(tmp_path, spelling, is_duration):
    came = WAIT if is_duration else (MADE + WAIT).dt.strftime(spelling)
    rows = {"x": [3, 1, 2], "made": MADE.dt.strftime(spelling), "came": came, "label": list("aab")}
    text = pd.DataFrame(rows).to_csv(index=False)
    table = read(tmp_path, text, time_column="made", delay_column="came")
    assert table.number.values.ravel().tolist() == [1, 2, 3]
    np.testing.assert_array_equal(table.delay, [2, np.nan, 1])


@pytest.mark.parametrize(
    ("made", "came", "message"),
    [
        ("2024-03-0{}", "2024-03-02", "label of row 4 comes before its sample"),
        ("0{}/04/2024", "", "row 2 holds '01/04/2024', which may have its day or its month first"),
        ("2024-03-0{}", "soon", "'came': row 2 holds 'soon'"),
    ],
)
def test_doubtful_times_are_refused_by_name(tmp_path, made, came, message):
    text = "x,made,came,label\n" + "".join(
        f"1,{made.format(n)},{came},{n % 2}\n" for n in (1, 2, 3)
    )
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, time_column="made", delay_column="came")


def test_the_report_says_what_was_read(tmp_path):
    assert report(read(tmp_path, f"Pets,,\n{TABLE},,\n", ignore_columns=["kind"])) == [
        ("rows", "", "4, 1 with no label"),
        ("column", "label", "label"),
        ("column", "size", "numbers from -3 to 2.25, 1 missing"),
        ("class", "None", "1 (33.3%)"),
        ("class", "cat", "2 (66.7%)"),
        ("passed over", "", "rows above the header: 1"),
        ("passed over", "", "blank rows: 1"),
        ("passed over", "kind", "ignored"),
    ]


@pytest.fixture
def folder(tmp_path):
    for name in ("chat noir", "éléphant/young", ".thumbnails"):
        (tmp_path / name).mkdir(parents=True)
    Image.new("L", (50, 20), 100).save(tmp_path / "chat noir/grey.PNG")
    Image.fromarray(np.full((9, 9), 100 * 257, np.uint16)).save(tmp_path / "chat noir/deep.png")
    Image.new("RGBA", (5, 5), (9, 9, 9, 0)).save(tmp_path / "éléphant/young/clear.png")
    for stray in ("README.txt", "chat noir/Thumbs.db", "chat noir/._grey.png", ".thumbnails/a.png"):
        (tmp_path / stray).write_text("not an image")
    return tmp_path


def test_a_folder_of_mixed_images(folder):
    images = read_images(data=folder, image_size=32)
    assert images["class"].values[images.label].tolist() == ["chat noir", "chat noir", "éléphant"]
    assert (images.pixels == xr.DataArray([100, 100, 255], dims="sample")).all()


@pytest.mark.parametrize(("kind", "white"), [("u2", 4095), ("u2", 65535), ("i4", 1023), ("f4", 1)])
def test_deep_grey_equals_its_twin_in_bytes(tmp_path, kind, white):
    for name, top in {"bright": 255, "dark": 10}.items():  # A dark image stays dark.
        grey = np.tile(np.linspace(0, top, 8).round(), (8, 1))
        for folder, pixels in {
            "deep": (grey * white / 255).astype(kind),
            "plain": grey.astype("u1"),
        }.items():
            (tmp_path / folder / name).mkdir(parents=True)
            Image.fromarray(pixels).save(tmp_path / folder / name / "a.tif")
    deep, plain = (read_images(data=tmp_path / each, image_size=8) for each in ("deep", "plain"))
    xr.testing.assert_identical(deep, plain)


@pytest.mark.parametrize(
    "names", [("Train", "Test"), ("training_set", "val"), ("seg_train", "seg_test")]
)
def test_splits_are_not_classes(tmp_path, names):
    for name in names:
        (tmp_path / name / "cat").mkdir(parents=True)
        Image.new("L", (8, 8)).save(tmp_path / name / "cat/a.png")
    with pytest.raises(ValueError, match=f"holds splits .*{names[0]}"):
        read_images(data=tmp_path, image_size=8)


def test_files_of_cameras_and_scanners_equal_their_plain_twins(tmp_path):
    grey = np.tile(np.linspace(0, 255, 512), (512, 1)).round()
    image, turned = Image.fromarray(grey.astype("u1")), Image.Exif()
    turned[274] = 6
    for name in "abcd":
        (tmp_path / name).mkdir()
    image.save(tmp_path / "a/plain.png")
    image.convert("CMYK").save(tmp_path / "b/print.jpg")
    image.rotate(90).save(tmp_path / "c/on its side.jpg", exif=turned)
    negative = Image.fromarray((65535 - grey * 257).astype("u2"))
    negative.save(tmp_path / "d/scan.tif", tiffinfo={262: 0})
    pixels = read_images(data=tmp_path, image_size=8).pixels.astype(int)
    assert abs(pixels - pixels[0]).max() <= 2
    (tmp_path / "a/photo.CR2").touch()
    with pytest.raises(ValueError, match=r"photo\.CR2 cannot be read as an image: save it as"):
        read_images(data=tmp_path, image_size=8)


def test_a_broken_image_is_named(folder):
    (folder / "éléphant/torn.jpg").write_text("not an image")
    with pytest.raises(ValueError, match=r"torn\.jpg cannot be read"):
        read_images(data=folder, image_size=32)


def test_shifts():
    random = np.random.default_rng(0)
    x, y = random.uniform(-0.1, 0.1, (1000, 3, 16, 16)), np.arange(1000) % 10
    sudden, _ = shifted("sudden", x.copy(), y, random)
    np.testing.assert_allclose(
        sudden.std((2, 3)) / x.std((2, 3)), np.repeat([[1] * 3, [0.4] * 3], [200, 800], 0)
    )
    noise = (shifted("gradual", x.copy(), y, random)[0] - x).std((1, 2, 3))
    np.testing.assert_allclose(noise, np.linspace(0, 0.3, 1000), rtol=0.12)
    counts = np.sort(np.bincount(shifted("skewed", x, y, random)[1]))
    np.testing.assert_allclose(counts, np.geomspace(10, 100, 10), atol=0.5)
    dominant, rare = (np.bincount(shifted(each, x, y, random)[1]) for each in ("dominant", "rare"))
    assert (sorted(dominant), sorted(rare)) == ([1] * 9 + [100], [2] + [100] * 9)
