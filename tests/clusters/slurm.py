"""A real Slurm cluster on loopback: two nodes of two CPUs, and a partition, urgent, whose jobs pre-empt the others'."""

import getpass
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from synthgen.engines.spark_cluster import free_port
from tests.clusters.programs import PATH
from tests.commands import wait_for

PROGRAMS = "munged", "slurmctld", "slurmd", "sbatch"
ENDED = "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "PREEMPTED"
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
# A busy machine can outlast the defaults, after which Slurm gives up on a message, a job or a node.
MessageTimeout=100
TCPTimeout=100
BatchStartTimeout=600
KillWait=120
UnkillableStepTimeout=600
MinJobAge=3600
NodeName=DEFAULT CPUs=2 RealMemory=8000
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=DEFAULT Nodes=n1,n2 State=UP
PartitionName=main Default=YES
PartitionName=graceful GraceTime=600 PreemptMode=CANCEL
PartitionName=abrupt PreemptMode=CANCEL
PartitionName=urgent PriorityTier=2
"""


def poll(condition):
    """Each look starts a Slurm command, so look seldom."""
    return wait_for(lambda: time.sleep(0.15) or condition())


@dataclass
class Slurm:
    """Its commands run as those of a user who has activated the tests' environment."""

    folder: Path

    @property
    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM_", "SBATCH_"))}
        return inherited | {"SLURM_CONF": str(self.folder / "slurm.conf"), "PATH": PATH}

    def run(self, *command, env=None, **settings):
        settings = {"cwd": self.folder, "env": self.environment | (env or {}), "timeout": 600} | settings
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)

    def succeed(self, *command, **settings):
        result = self.run(*command, **settings)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def submit(self, *arguments, **settings):
        """sbatch's arguments give a Job."""
        number = self.succeed("sbatch", "--parsable", f"--output={self.folder}/%A-%a.log", *arguments, **settings)
        return Job(self, number.strip())

    def clear(self):
        self.succeed("scancel", "--me")
        poll(lambda: not self.succeed("squeue", "--noheader"))


@dataclass
class Job:
    """A job, a whole array (`7`), or one task of an array (`7_1`)."""

    slurm: Slurm
    number: str

    def field(self, name):
        """The distinct values that `scontrol show job` gives, which are one unless this is an array."""
        return set(re.findall(rf"(?<!\S){name}=(\S*)", self.slurm.succeed("scontrol", "show", "job", self.number)))

    def wait(self):
        """The states in which it ended."""
        return poll(lambda: (states := self.field("JobState")) <= set(ENDED) and states)

    def release(self):
        """Wait for a requeue, and shorten the pause that Slurm puts after it. A node needs one second."""
        poll(lambda: self.field("JobState") == {"PENDING"} and self.field("Restarts") != {"0"})
        self.slurm.succeed("scontrol", "update", f"JobId={self.number}", "StartTime=now+1")

    @property
    def log(self):
        number, _, task = self.number.partition("_")
        return "".join(path.read_text() for path in sorted(self.slurm.folder.glob(f"{number}-{task or '*'}.log")))


@contextmanager
def cluster(folder):
    slurm, daemons = Slurm(folder), []
    names = {"folder": folder, "user": getpass.getuser(), "host": socket.gethostname().partition(".")[0]}
    (folder / "slurm.conf").write_text(CONFIGURATION.format(ports=[free_port("127.0.0.1") for _ in range(3)], **names))

    def start(*command):
        with (folder / "daemons.log").open("ab") as log:
            daemons.append(psutil.Popen(command, env=slurm.environment, cwd=folder, stdout=log, stderr=log))

    try:
        slurm.succeed("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        start("munged", "--foreground", f"--socket={folder}/munge.sock", *files)
        poll(lambda: slurm.run("munge", "--no-input", f"--socket={folder}/munge.sock").returncode == 0)
        start("slurmctld", "-D")
        poll(lambda: slurm.run("scontrol", "ping").returncode == 0)
        for node in ("n1", "n2"):
            (folder / node).mkdir()
            start("slurmd", "-D", "-N", node)
        poll(lambda: set(slurm.run("sinfo", "--noheader", "--format=%t").stdout.split()) == {"idle"})
        yield slurm
    finally:
        for daemon in daemons:
            with suppress(psutil.NoSuchProcess):
                for process in (*daemon.children(recursive=True), daemon):
                    process.kill()
            daemon.wait()
