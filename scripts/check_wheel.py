"""Use the built wheel as a new user would: outside the checkout, with no extras and no home."""

import os
import shlex
import subprocess
import sys
import tempfile
import urllib.request
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
ROLES = "--basket order_id --item product"

WORKS = [
    "demo --save shop.csv",
    f"init shop.tm {ROLES} --customer customer --time bought_at --every month",
    "append shop.tm shop.csv",
    "rules shop.tm --where 'store = 7' --min-support 1% -o report.html",
    "query \"MINE ITEMSETS FROM 'shop.tm' LIMIT 5\"",
    "estimate shop.tm 'sum(price)' --by region",
    "sketch shop.csv --column price --quantiles 0.5",
    "cluster shop.csv --features price --features quantity -k 3",
]
NEEDS = {
    "postgres": f"rules postgresql:///shop --table sales {ROLES}",
    "dask": f"rules '*.csv' {ROLES} --workers 2",
}


class Install:
    """The wheel in an environment of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.bin = folder, folder / "venv" / "bin"
        venv.create(self.bin.parent, with_pip=True)
        self.pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (self.wheel,) = folder.glob("*.whl")
        self.pip("install", self.wheel)

    def pip(self, *words: object) -> None:
        quiet = ["--quiet", "--quiet", "--disable-pip-version-check"]
        subprocess.run([self.bin / "pip", *map(str, words), *quiet], cwd=self.folder, check=True)

    def files(self) -> dict[Path, int]:
        return {path: path.lstat().st_mtime_ns for path in self.bin.parent.rglob("*")}

    def start(self, line: str) -> subprocess.Popen[str]:
        bare = {"HOME": os.devnull, "TMPDIR": str(self.folder)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.bin / "tidemine", *shlex.split(line)]
        return subprocess.Popen(command, cwd=self.folder, env=bare, text=True, **pipes)

    def run(self, line: str, fails: bool = False) -> str:
        """What a command says on its standard error."""
        process = self.start(line)
        said = process.communicate()[1]
        expect(bool(process.returncode) == fails, f"tidemine {line}\n{said}")
        return said


def expect(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"The wheel fails its check: {problem}")


def check_contents(wheel: Path) -> None:
    source = ROOT / "src"
    paths = (path for path in source.glob("tidemine/**/*") if path.is_file())
    wanted = {path.relative_to(source).as_posix() for path in paths if path.suffix != ".pyc"}
    missing = wanted.difference(zipfile.ZipFile(wheel).namelist())
    expect(not missing, f"it lacks {sorted(missing)}")


def check_explorer(install: Install) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with install.start("explore shop.tm --port 0 --no-browser") as server:
        try:
            address = server.stdout.readline().strip().rstrip("/")
            for path in ("", "main.js", "plotly.js", "shared/theme.css"):
                expect(direct.open(f"{address}/{path}", timeout=60).read(), f"/{path} is empty")
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = Install(Path(folder))
        check_contents(install.wheel)
        before = install.files()
        for line in WORKS:
            install.run(line)
        expect("Compiling" not in install.run(WORKS[3]), "compiled kernels are not kept")
        check_explorer(install)
        for extra, line in NEEDS.items():
            said = install.run(line, fails=True)
            expect(f'pip install "tidemine[{extra}]"' in said, f"no install command in: {said}")
        expect(install.files() == before, "it writes to its own installation")
    print("The wheel works.")


if __name__ == "__main__":
    main()
