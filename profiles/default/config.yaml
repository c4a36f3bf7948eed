cores: all
keep-going: true # Without CIFAR-10, everything else still finishes.
rerun-incomplete: true
nolock: true # The workflow takes a lock of its own, which a crash cannot leave behind.
scheduler: greedy
