"""A compiler and the environment that hands its flags to the user's build commands."""

import re
from collections.abc import Sequence

from benchreport.api import Command, Problem, Shell
from benchreport_plugins.treatments.build.options import BuildOptions

# The programs that the commands name, and the libraries that they could link. A shim's file never changes.
_TOOLS = """
for word; do
    case $word in
    go) go version ;;
    cargo | rustc) rustc -V ;;
    python* | pip*) python3 -V ;;
    esac
    found=$(command -v -- "$word") && [ -f "$found" ] && [ -x "$found" ] && stat -L -c '%n %s %Y' -- "$found"
done 2>/dev/null
{ dpkg-query -W '*-dev' binutils || rpm -qa '*-devel' binutils; } 2>/dev/null | sort | cksum
"""
_COMPILING = {"CC", "CXX", "cc", "gcc", "g++", "make", "cmake", "meson", "configure", "cargo"}


class Toolchain:
    def __init__(self, shell: Shell, options: BuildOptions) -> None:
        self._shell = shell
        self._options = options
        self.compiler = options.compiler or "gcc"
        self.is_clang = "clang" in self.compiler
        self._words = set(re.findall(r"[\w+-]+", " ".join(options.commands)))
        self._compiles = bool(options.compiler or options.level or options.align or self._words & _COMPILING)

    def problems(self) -> list[Problem]:
        shell, options = self._shell, self._options
        found = [
            Problem(f"{program} is not installed.", packages=(package,))
            for program, package in self._programs().items()
            if not shell.which(program)
        ]
        present = shell.which(self.compiler)
        if self._compiles and not present:
            found.append(Problem(f"{self.compiler} is not installed.", packages=(self.compiler, "libc6-dev")))
        if not self.is_clang:
            return found
        suffix = self.compiler.partition("clang")[2]
        if (options.pgo or options.lto) and not (present and shell.which(self.llvm_tool("llvm-profdata"))):
            found.append(Problem("LLVM's tools are not installed.", packages=(f"llvm{suffix}",)))
        runtime = 'find -L "$("$1" -print-resource-dir)/" -name "libclang_rt.profile*" 2>/dev/null; :'
        if options.pgo and not (present and shell.script(runtime, self.compiler)):
            text = "clang's profiling runtime is not installed."
            found.append(Problem(text, packages=(f"libclang-rt{suffix}-dev",)))
        return found

    def identity(self) -> list[str]:
        """What the same flags can mean differently under."""
        cpu = "grep -m 2 -E '^(model name|flags|Features|CPU part)' /proc/cpuinfo; :"
        programs = re.findall(
            r"(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*([\w/+.-]+)", "\n".join(self._options.commands)
        )
        return [
            self._shell.run(Command(["sh", "-c", '"$1" --version', "sh", self.compiler])).stdout,
            self._shell.run(Command(["sh", "-c", _TOOLS, "sh", *programs], cwd="/", inherit_env=True)).stdout,
            self._shell.script(cpu) if self._options.native else "",
        ]

    def flags(self) -> list[str]:
        options = self._options
        flags = (
            [f"-{options.level}"]
            if options.level and f"-{options.level}" not in options.flags.split()
            else []
        )
        flags += ["-march=native"] if options.native else []
        flags += ["-flto" if self.is_clang else "-flto=auto"] if options.lto else []
        return flags + ([options.flags] if options.flags else [])

    def env(self, extra: Sequence[str] = ()) -> dict[str, str]:
        cxx = re.sub(r"(gcc|clang)(?!.*(gcc|clang))", "clang++" if self.is_clang else "g++", self.compiler)
        env = {"CC": self.compiler, "CXX": cxx, "AR": "ar", "RANLIB": "ranlib"}
        if self._options.lto:
            # The plain ones can't index an archive of intermediate code.
            for variable, tool in (("AR", "ar"), ("RANLIB", "ranlib")):
                gcc_tool = self.compiler.replace("gcc", f"gcc-{tool}")
                env[variable] = self.llvm_tool(f"llvm-{tool}") if self.is_clang else gcc_tool
        if flags := [*self.flags(), *extra]:
            # The last one leaves the others in the binary, as proof. With LTO, the link is the compile.
            env |= dict.fromkeys(
                ["CFLAGS", "CXXFLAGS", "LDFLAGS"], " ".join([*flags, "-frecord-gcc-switches"])
            )
        return env

    def llvm_tool(self, name: str) -> str:
        """The one that belongs to this clang: profile formats change between releases."""
        return self._shell.output(self.compiler, f"-print-prog-name={name}")

    def _programs(self) -> dict[str, str]:
        options = self._options
        programs = {"flock": "util-linux"}
        programs |= {"readelf": "binutils", "objcopy": "binutils"} if self._compiles else {}
        programs |= {"git": "git"} if options.git or options.revision else {}
        return programs | {tool: tool for tool in ("make", "cmake") if tool in self._words}
