"""A run in which every piece of users' text is something that Markdown, Hugo or Vega could act on."""

from tests.report.runs import simulate

from benchreport.results.model import Caveat, CheckRecord, Failure, VariantRecord

TEXTS = [
    "a|b \\| c\\",
    "`code` *em* __strong__ ~~gone~~ snake_case_ _x_",
    "<script>window.ran=1</script><img src=x onerror=alert(1)>",
    "{{< nope >}} {{% nope %}} {{</* x */>}} {{ .Title }}",
    "HAHAHUGOSHORTCODE0s0HBHB {{__hugo_ctx pid=1}}",
    "--threads --- \"double\" 'single' ... (c) 1/2 <<x>>",
    "https://example.org/a_b www.example.org me@example.org",
    ":smile: &amp; &#65; $x$ <!--more--> +++",
    "[link](/x) ![image](/y) [^1] [!NOTE] {.class} {#id}",
    "1.10",
    "1. first",
    "# heading #",
    "- item",
    "> quote!",
    "=SUM(A1)",
    "datum['a.b'] + \"\\u0041\"",
    "constructor",
    "__proto__",
    "0.77 ▼",
    "日本語のテスト名 ünï 🚀",
    "W" * 60,
    "a-very-long-name " * 9 + "end",
]
TITLE = " ".join(TEXTS[:9])
LOG = "\n".join(["```", *TEXTS, "\tindented", "```"])
VARIANTS = [TEXTS[9], TEXTS[2], TEXTS[4], TEXTS[15], TEXTS[16]]


def awkward():
    variants = [
        VariantRecord(
            name=name,
            factors={TEXTS[1]: TEXTS[index]},
            facts={TEXTS[3]: TEXTS[index + 5]},
            settings={TEXTS[0]: TEXTS[index], TEXTS[14]: TEXTS[14] * index},
            asked=[TEXTS[0]],
        )
        for index, name in enumerate(VARIANTS)
    ]
    return simulate(
        variants,
        {text: TEXTS[8] if index % 2 else TEXTS[4] for index, text in enumerate(TEXTS)},
        threads=(1, 2),
        effect=lambda variant, test, threads: 1 - VARIANTS.index(variant) * len(test) % 7 / 20,
        title=TITLE,
        credit=TEXTS[6],
        experiment={"title": TITLE, "workload": {TEXTS[3]: TEXTS[4]}},
        hosts={TEXTS[2]: {"cpu": TEXTS[3]}},
        checks=[CheckRecord(variant=VARIANTS[1], name=text, status="failed", detail=text) for text in TEXTS],
        notices=[Caveat(kind=text, text=text) for text in TEXTS],
        failures=[Failure(variant=VARIANTS[2], round=4, cause=text, log=LOG) for text in TEXTS],
    )
