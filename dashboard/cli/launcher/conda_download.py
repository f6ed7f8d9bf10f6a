"""A program that installs a conda-forge package in FOLDER/prefix. Arguments: PACKAGE FOLDER."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def download(package: str, folder: Path) -> None:
    records = await solve(
        ["conda-forge"],
        [package],
        gateway=Gateway(cache_dir=folder / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, folder / "prefix", cache_dir=folder / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(download(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    # Rattler's native threads may still be running, which an orderly exit does not survive well.
    os._exit(0)
