"""The MPI libraries under comparison: getting them, building against them, and launching."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
PEERS = Path(os.environ.get("PEERS", Path.home() / ".cache/herald-peers"))
PACKAGES = {"mpich": "mpich=5", "openmpi": "openmpi=5", "intel": "impi_rt"}
TITLES = {"mpich": "MPICH 5", "openmpi": "Open MPI 5", "intel": "Intel MPI", "herald": "Herald"}
TIME_LIMIT_SECONDS = 120
ON_LOOPBACK = dict.fromkeys(
    ["HERALD_TCP_INTERFACES", "UCX_NET_DEVICES", "FI_TCP_IFACE", "OMPI_MCA_btl_tcp_if_include"],
    "lo",
)


@dataclass
class Library:
    name: str
    prefix: Path
    headers: Path
    soname: str
    settings: dict[str, str]

    def build(self, program: str) -> None:
        self._path(program).parent.mkdir(parents=True, exist_ok=True)
        folder = self.prefix / "lib"
        subprocess.run(
            ["c++", "-std=c++20", "-O2", "-pthread", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX"]
            + [f"-I{self.headers}", str(BENCH / f"{program}.cpp"), "-o", str(self._path(program))]
            + [str(folder / self.soname), f"-Wl,-rpath,{folder},--allow-shlib-undefined"],
            check=True,
        )

    def run(self, ranks: int, program: str, *arguments: str) -> str | None:
        """Returns a job's output, or None if it fails or takes too long."""
        # The others bind by default, when the ranks fit.
        binding = ["-bind-to", "core"] if self.name == "mpich" and ranks == 2 else []
        command = [str(self.prefix / "bin/mpiexec"), *binding, "-n", str(ranks)]
        with subprocess.Popen(
            [*command, str(self._path(program)), *arguments],
            env={**os.environ, **ON_LOOPBACK, **self.settings},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as job:
            try:
                output, _ = job.communicate(timeout=TIME_LIMIT_SECONDS)
            except subprocess.TimeoutExpired:
                job.send_signal(signal.SIGTERM)  # Unlike SIGKILL, that ends the ranks too.
                return None
        return output if job.returncode == 0 else None

    def _path(self, program: str) -> Path:
        return BUILD / "bench" / self.name / program


def _install(name: str) -> Path:
    prefix = PEERS / name
    if not (prefix / "bin/mpiexec").exists():
        if shutil.which("micromamba") is None:
            sys.exit(f"compare: put micromamba on the path, or {TITLES[name]} in {prefix}")
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge"]
        subprocess.run([*create, "-p", str(prefix), PACKAGES[name]], check=True, stdout=sys.stderr)
    return prefix


def find_openshmem(name: str) -> Library:
    """Open MPI's runs on UCX alone."""
    found = find(name, over_tcp=False)
    if name == "herald":
        return replace(found, soname="libherald_shmem.so")
    return replace(
        found, soname="liboshmem.so.40", settings={**found.settings, "UCX_TLS": "sm,self"}
    )


def find_over_libfabric(name: str) -> Library:
    """Both use the tcp provider of the libfabric that comes with MPICH."""
    if name == "herald":
        settings = {
            "HERALD_TRANSPORTS": "ofi",
            "HERALD_OFI_PROVIDER": "tcp",
            "LD_PRELOAD": str(_install("mpich") / "lib/libfabric.so.1"),
        }
    else:
        settings = {"MPIR_CVAR_CH4_NETMOD": "ofi"}
    found = find(name, over_tcp=True)
    return replace(found, settings={**found.settings, **settings})


def find(name: str, over_tcp: bool) -> Library:
    """Each library keeps its defaults, but for what holds it to one transport."""
    if name == "herald":
        release = BUILD / "release"
        settings = {"HERALD_TRANSPORTS": "tcp"} if over_tcp else {}
        return Library(name, release, release / "include", "libmpi_abi.so.1", settings)
    prefix = _install(name)
    if name == "intel":  # Its package has no header, and its ABI is MPICH's.
        settings = {"I_MPI_FABRICS": "shm"}
        return Library(name, prefix, _install("mpich") / "include", "libmpi.so.12", settings)
    if name == "mpich":
        settings = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}
        return Library(
            name, prefix, prefix / "include", "libmpi.so.12", settings if over_tcp else {}
        )
    settings = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_osc": "^ucx",
        "OMPI_MCA_btl": "self,tcp" if over_tcp else "self,sm",
    }
    return Library(name, prefix, prefix / "include", "libmpi.so.40", settings)
