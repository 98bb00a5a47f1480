"""`scope`, and `nodes` with `goto` and `returnTo`."""

import pytest

from tests.support.dialogue import refusal

ASK = 'const askZip = () => reply("ZIP?", { address: "zip" });'
FROM = 'const from = await scope("pickup", askZip);'
TO = 'const to = await scope("delivery", askZip);'
END = "return { response: { from, to } };"


def test_scopes_keep_the_callers_of_a_helper_apart(talk):
    chat = talk(ASK + FROM + TO + END).answer("1")
    assert '"pickup/zip"' in refusal(chat.attempt({"text": "2"}, ASK + TO + FROM + END))
    assert chat.answer("2", source=f"{ASK}\n{FROM}\n{TO}{END}").response == {"from": "1", "to": "2"}


def test_scopes_nest_and_pass_on_values_and_errors(talk):
    chat = talk(f"""{ASK}
        const zip = await scope("outer", async () => {{ await sleep(0); return scope("inner", askZip); }});
        const why = await scope("failing", async () => {{ throw Error("no"); }}).catch((e) => e.message);
        return {{ response: [zip, why, scope("plain", () => 5)] }};""")
    assert '"outer/inner/zip"' in refusal(chat.attempt({"text": ""}, "return {};"))
    assert chat.answer("1").response == ["1", "no", 5]


def test_scopes_that_overlap_are_refused(talk):
    source = "await Promise.all([scope('a', () => sleep(1)), scope('b', () => sleep(1))]);"
    assert "overlap" in refusal(talk(source).result, "exception")


MENU = """
    const left = [];
    const response = await nodes({
      async menu(note = "Hello") {
        const choice = await reply(`${note}. Pay or stop?`, { address: "menu" });
        return choice === "pay" ? goto("pay") : left;
      },
      async pay() {
        try {
          const amount = await nodes({
            async amount(tries) {
              const said = await reply(`Amount, try ${tries}?`, { address: "amount" });
              if (said === "back") return returnTo("menu", "Back");
              return Number(said) || goto("amount", tries + 1);
            },
          }, "amount", 1);
          return goto("menu", `Paid ${amount}`);
        } finally {
          left.push("pay");
        }
      },
    }, "menu");
    return { response };"""


def test_nodes_jump_within_a_table_and_back_to_an_enclosing_one(talk):
    chat = talk(MENU)
    said = [chat.answer(text).said for text in ("pay", "what?", "back", "pay", "5")]
    assert said == [
        "Amount, try 1?",
        "Amount, try 2?",
        "Back. Pay or stop?",
        "Amount, try 1?",
        "Paid 5. Pay or stop?",
    ]
    assert chat.answer("stop", source=MENU.replace("Hello", "Hi")).response == ["pay", "pay"]


def test_a_catch_cannot_stop_return_to(evaluate):
    inner = "nodes({ a: () => returnTo('end', 7) }, 'a').catch(() => 'swallowed')"
    assert evaluate(f"return nodes({{ start: () => {inner}, end: (n) => n }}, 'start');") == 7


def test_a_long_chain_of_jumps_needs_no_stack(evaluate):
    assert (
        evaluate("return nodes({ a: (n) => n < 20000 ? goto('a', n + 1) : n }, 'a', 0);") == 20_000
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("await nodes({ a() {} }, 'b');", 'no node "b"'),
        ("await nodes({ a: () => goto('toString') }, 'a');", 'no node "toString"'),
        ("await nodes({ a: () => returnTo('a') }, 'a');", "no enclosing table"),
        ("await nodes({ a() { goto('b'); }, b() {} }, 'a');", "write `return`"),
        ("return { response: goto('a') };", "only a node"),
    ],
)
def test_a_wrong_jump_is_explained_with_its_line(talk, source, words):
    error = talk(f"\n{source}").result["error"]
    assert words in error["message"]
    assert error["line"] == 2
