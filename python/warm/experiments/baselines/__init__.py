"""The float methods that WARM is compared with, in plain NumPy."""
