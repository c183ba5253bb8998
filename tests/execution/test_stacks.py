import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchreport.execution.measure.stacks import Stack, function_name, read_samples

# From perf 6.1, with shorter stacks and other folders.
PRINTED = """\
perf-exec     0/0     PERF_RECORD_COMM: perf-exec:28444/28444
postgres 28278/28278 PERF_RECORD_FORK(28446:28446):(28278:28278)
postgres 28278/28278          7 context-switches/freq=199/: 
\tffffffff823e9cec schedule ([kernel.kallsyms])
\t          108613 epoll_wait (/usr/lib/x86_64-linux-gnu/libc.so.6)
\t          426d1c ServerLoop.isra.0 (/opt/pg (16)/bin/postgres)

Web Content 12/13 28446/28447     333444      cpu-clock/freq=2999/I: 
\tffffffff8133f516 [unknown] ([kernel.kallsyms])
\t           d37ae [unknown] (/home/someone/lib/libz.so.1 (deleted))
\t           d3000 [unknown] (/home/someone/lib/libz.so.1 (deleted))
\t    7f6064f7b267 [unknown] (/tmp/perf-28446.map)
\t          164065 _start (/opt/pg (16)/bin/postgres)
\tffffffffffffffff [unknown] ([unknown])

"""  # noqa: W291


def test_samples_are_read_from_the_outermost_frame_and_without_paths():
    samples = read_samples(PRINTED.splitlines(keepends=True))
    frames = ("_start", "[generated code]", "[libz.so.1]", "[kernel]")
    assert samples.running == {Stack(28446, 28447, "Web Content 12/13", frames): 1}
    assert samples.leaving == {
        Stack(28278, 28278, "postgres", ("ServerLoop", "epoll_wait", "schedule_[k]")): 7
    }
    assert (samples.family([28278]), samples.family([1])) == ({28278, 28446}, {1})
    assert samples.has_kernel
    assert not read_samples(PRINTED.replace("2999/I", "2999/uI").splitlines(keepends=True)).has_kernel


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("heap_update.part.0.constprop.3", "heap_update"),
        ("ExecScan.cold", "ExecScan"),
        ("hash_search.lto_priv.0", "hash_search"),
        ("helper.llvm.1234567", "helper"),
        ("__libc_start_main@@GLIBC_2.34", "__libc_start_main"),
        ("memcpy@plt", "memcpy"),
        ("rec_convert(unsigned char*, dict_index_t const*) [clone .isra.0]", "rec_convert"),
        ("void ut::free<int, 3>(int*) const [clone .cold]", "ut::free"),
        ("Buf_fetch<Buf_fetch_normal>::single_page", "Buf_fetch::single_page"),
        ("(anonymous namespace)::count_elements", "count_elements"),
        (
            "std::thread::_State_impl<std::tuple<void (*)(log_t*), log_t*> >::_M_run",
            "std::thread::_State_impl::_M_run",
        ),
        ("Stmt::execute(THD*, bool)::{lambda()#1}::operator()", "Stmt::execute::{lambda}::operator()"),
        ("Key<int>::operator<", "Key::operator<"),
        ("operator new", "operator new"),
        ("Item::name[abi:cxx11]", "Item::name"),
        ("<Row as core::fmt::Debug>::fmt::h0123456789abcdef", "<Row as core::fmt::Debug>::fmt"),
        ("main.(*Pool).Get", "main.(*Pool).Get"),
    ],
)
def test_clones_and_signatures_share_one_name(symbol, name):
    assert function_name(symbol) == name


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, len(PRINTED)), st.integers(0, 40), st.text("\t\n ()<>[]/:.@0f", max_size=12))
def test_any_output_gives_frames_that_have_names(start, length, noise):
    samples = read_samples((PRINTED[:start] + noise + PRINTED[start + length :]).splitlines(keepends=True))
    assert all(stack.frames and all(stack.frames) for stack in samples.running + samples.leaving)
