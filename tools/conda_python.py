"""Install a Python from conda-forge on a machine that has no conda client.

uv run --script tools/conda_python.py FOLDER VERSION
"""

# /// script
# requires-python = ">=3.10"
# dependencies = ["py-rattler==0.30.0"]
# ///

import asyncio
import sys

import rattler


async def install_python(folder: str, version: str) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [f"python={version}"], virtual_packages=machine)
    await rattler.install(packages, folder, show_progress=False)


if __name__ == "__main__":
    folder, version = sys.argv[1:]
    try:
        asyncio.run(install_python(folder, version))
    except Exception as error:  # noqa: BLE001 (rattler's errors have no common base class)
        sys.exit(f"Could not install Python {version} from conda-forge: {error}")
