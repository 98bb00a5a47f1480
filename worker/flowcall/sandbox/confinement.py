"""What the operating system takes away from a sandbox process, in case V8 is broken out of."""

import ctypes
import errno
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_PR_SET_PDEATHSIG = 1
_CLONE_THREAD = 0x10000
_CLONE_NAMESPACES = 0x7E020000

# A name that this architecture lacks is skipped.
_ALLOWED_CALLS = (
    *("read", "write", "writev", "poll", "ppoll", "close"),
    *("brk", "mmap", "munmap", "mprotect", "mremap", "madvise", "pkey_mprotect"),
    *("futex", "set_robust_list", "rseq", "sched_yield", "sched_getaffinity", "getcpu"),
    *("rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall"),
    *("clock_gettime", "clock_getres", "clock_nanosleep", "nanosleep", "gettimeofday"),
    *("getpid", "getppid", "gettid", "getrandom", "exit", "exit_group"),
)


class Confinement(NamedTuple):
    """What is in force, and for each measure that is not, why."""

    landlock: bool = False
    seccomp: bool = False
    problems: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return self.landlock and self.seccomp

    def __str__(self) -> str:
        in_force = [
            *(["no file access (Landlock)"] if self.landlock else []),
            *(["no sockets or new programs (seccomp)"] if self.seccomp else []),
        ]
        return "; ".join([*in_force, *self.problems])


def die_with_parent() -> None:
    """Has Linux kill this process when the thread that started it ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def confine() -> Confinement:
    """Confines this thread, and those that it starts from now on, for good."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "linux":
        return Confinement(problems=("Landlock and seccomp exist only on Linux",))
    # A crash collector ignores the limit above, so leave it no memory to collect. And when the
    # machine runs short, the process to kill is this one rather than its worker.
    for name, value in (("coredump_filter", "0"), ("oom_score_adj", "800")):
        with suppress(OSError):
            Path("/proc/self", name).write_text(value)

    problems = []
    seccomp_filter = None
    try:
        seccomp_filter = _build_filter()  # first, since finding libseccomp reads files
    except (ImportError, OSError, RuntimeError) as error:
        problems.append(f"seccomp is not in force ({error}): install libseccomp2")
    try:
        from landlock import Ruleset

        Ruleset().apply()
        landlock = True
    except Exception as error:  # the library fails in many ways on a kernel without Landlock
        landlock = False
        cause = error.strerror if isinstance(error, OSError) else error
        problems.append(f"Landlock is not in force ({cause}): it needs Linux 5.13 with it enabled")
    os.closerange(3, 1024)
    seccomp = False
    if seccomp_filter:
        try:
            seccomp_filter.load()
            seccomp = True
        except OSError as error:
            problems.append(f"seccomp is not in force: the kernel refused the filter ({error})")
    return Confinement(landlock, seccomp, tuple(problems))


def _build_filter() -> Any:
    import pyseccomp
    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

    rules = pyseccomp.SyscallFilter(ERRNO(errno.EPERM))
    for name in _ALLOWED_CALLS:
        if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) >= 0:
            rules.add_rule(ALLOW, name)
    # Threads but no processes. The flags of clone3 are out of a filter's sight, and libc falls
    # back to clone when told that there is none.
    flags = Arg(0, MASKED_EQ, _CLONE_THREAD | _CLONE_NAMESPACES, _CLONE_THREAD)
    rules.add_rule(ALLOW, "clone", flags)
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")
    rules.add_rule(ALLOW, "tgkill", Arg(0, EQ, os.getpid()))  # abort()
    rules.add_rule(ALLOW, "setpriority", Arg(0, EQ, os.PRIO_PROCESS))
    return rules
