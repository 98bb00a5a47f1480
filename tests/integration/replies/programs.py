"""Makes up reply functions from a seed."""

import itertools
import random

# Everything that a program learns goes into `state`, and `state` into all that it says and sends.
PRELUDE = """
const trace = [];
let state = 1, replies = 0, requests = 0;
function note(value) {
  trace.push(value);
  for (const letter of `${value}`) state = (state * 31 + letter.charCodeAt(0)) % 1000003;
}
async function ask(say) {
  if (replies++ >= 8) return;
  const text = `question ${state}`;
  const answer = say(text);
  console.log(text);
  note(await answer);
}
async function send(method, signal) {
  if (requests++ >= 40) return;
  const body = method === "POST" ? `${state} ${Math.random()}` : undefined;
  try {
    note(await (await fetch(`https://api.example.com/${state % 3}`, { method, body, signal })).text());
  } catch (error) {
    note(error.name);
  }
}
"""


def make_program(seed):
    maker = _Maker(random.Random(seed))
    body = "\n".join(maker.block(3, may_ask=True) + maker.question() for _ in range(2))
    return f"{PRELUDE}{body}\n{maker.block(2, may_ask=True)}\nreturn {{ response: trace }};"


class _Maker:
    def __init__(self, draw):
        self._draw = draw
        self._names = (f"n{number}" for number in itertools.count())

    def block(self, depth, *, may_ask):
        return " ".join(self._statement(depth, may_ask) for _ in range(self._draw.randint(1, 3)))

    def question(self):
        return f'await ask((text) => reply(text, {{ address: "{next(self._names)}" }}));'

    def _statement(self, depth, may_ask):
        draw = self._draw
        if depth and draw.random() < 0.6:
            return self._compound(depth - 1, may_ask)
        if may_ask and draw.random() < 0.25:
            return self.question()
        delay = draw.choice([0, 1, 10, 25, 40, 5000])
        return draw.choice(
            [
                "note(Math.random());",
                "note(crypto.randomUUID());",
                "note(Date.now());",
                "note(`${performance.now()} ${new Date().toISOString()}`);",
                "console.warn(state);",
                "await null;",
                f"await sleep({delay});",
                f"setTimeout(() => note(`late ${{Date.now()}}`), {delay});",
                'await send("GET");',
                'await send("POST");',
                'send("POST");',
                f'await send("GET", AbortSignal.timeout({delay}));',
            ]
        )

    def _compound(self, depth, may_ask):
        name = next(self._names)
        one, two = (self.block(depth, may_ask=may_ask) for _ in range(2))
        # Beside another branch, which may be the one that waits for a reply.
        beside = self.block(depth, may_ask=False)
        branches = (
            f"[(async () => {{ {one} return 1; }})(), (async () => {{ {beside} return 2; }})()]"
        )
        forms = [
            f"for (let {name} = 0; {name} < 2; {name}++) {{ {one} }}",
            f"if (state % 2) {{ {one} }} else {{ {two} }}",
            f"await (async function {name}(n) {{ {one} if (n) await {name}(n - 1); note(n); }})(1);",
            f"try {{ {one} if (state % 2) throw Error('odd'); }} catch (e) {{ note(e.message); }} finally {{ {two} }}",
            f"note(await Promise.all({branches}));",
            f"note(await Promise.race([sleep(20).then(() => 0), (async () => {{ {beside} return 1; }})()]));",
            f"{{ const both = {branches}; note(await Promise.race(both)); await Promise.all(both); }}",
            f"{{ const tick = setInterval(() => note('tick'), 2000); {one} clearInterval(tick); }}",
            f"await nodes({{ async a(n) {{ {one} return goto('b', n); }}, async b(n) {{ {two} return n ? goto('a', 0) : 0; }} }}, 'a', 1);",
        ]
        if may_ask:
            forms.append(f'await scope("{name}", async () => {{ {one} }});')
        return self._draw.choice(forms)
