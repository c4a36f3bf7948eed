"""The models that can grow, and how a study builds and seeds one."""
