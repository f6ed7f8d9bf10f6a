"""Installs conda-forge's valkey-server under FOLDER/prefix. Run as a program, given FOLDER."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def download(folder: Path) -> None:
    records = await solve(
        ["conda-forge"],
        ["valkey-server"],
        gateway=Gateway(cache_dir=folder / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, folder / "prefix", cache_dir=folder / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(download(Path(sys.argv[1])))
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    # Rattler's native threads may still be running, which an orderly exit does not survive well.
    os._exit(0)
