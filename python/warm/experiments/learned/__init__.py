"""The studies that train networks. `declarations` can be imported without torch."""
