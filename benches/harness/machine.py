"""What a run was made on."""

import os
import platform
from importlib.metadata import version

import cpuinfo
import threadpoolctl
from benches.harness.timing import KERNELS

KERNEL_NAMES = {"avx512": "AVX-512", "avx2": "AVX2", "neon": "NEON"}
PACKAGES = {
    "NumPy": "numpy",
    "torch": "torch",
    "torchhd": "torch-hd",
    "holovec": "holovec",
    "faiss": "faiss-cpu",
    "SciPy": "scipy",
    "RapidFuzz": "rapidfuzz",
    "rbloom": "rbloom",
}


def numpy_blas():
    """Other packages bring their own."""
    for library in threadpoolctl.threadpool_info():
        if library["user_api"] == "blas" and "numpy" in library["filepath"]:
            return f"{library['internal_api']} ({library.get('architecture', 'default')} kernel)"
    return "the system's"


def describe():
    cpu = cpuinfo.get_cpu_info()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    name = cpu.get("brand_raw", platform.machine())
    if "family" in cpu:
        name += f" (family {cpu['family']}, model {cpu.get('model', 0)})"
    cores = "virtual cores" if "hypervisor" in cpu.get("flags", ()) else "cores"
    packages = ", ".join(f"{title} {version(package)}" for title, package in PACKAGES.items())
    return {
        "hardware": f"{name}, with {os.cpu_count()} {cores} and {memory:.0f} GiB",
        "kernels": KERNEL_NAMES.get(KERNELS, KERNELS),
        "software": f"{platform.system()}, {platform.python_implementation()} "
        f"{platform.python_version()}, {packages}",
        "blas": numpy_blas(),
    }
