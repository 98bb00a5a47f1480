"""A PIN or a card's security code is masked as a whole word, in all that is written down."""

import json

import pytest

SECRET_CODE = {"parameters": {"properties": {"code": {"type": "string", "secret": True}}}}


@pytest.mark.parametrize(
    ("answer", "code", "logged"),
    [
        ("4821", "'pin=' + pin, { pin }, Number(pin)", "pin=[secret] { pin: '[secret]' } [secret]"),
        ("4821", "pin", "[secret]"),
        ("4821", "[pin, 7].join(), encodeURIComponent(`'\"${pin}`)", "[secret],7 '%22[secret]"),
        ("150", "`$150.00 of 21500, 0.150, is ${pin}.`", "$150.00 of 21500, 0.150, is [secret]."),
        ("4 8 2 1#", "pin.replace(/\\D/g, ''), encodeURIComponent(pin)", "[secret] [secret]"),
        ("4242 4242 4242 4242", "pin.replaceAll(' ', '')", "[secret]"),
        (" Rex\n", "`${pin.trim()}, not Rexford`", "[secret], not Rexford"),
        ("1", "'step 1'", "step 1"),
    ],
)
def test_a_secret_answer_is_masked_in_logs(talk, answer, code, logged):
    chat = talk(f"const pin = await reply('PIN?', {{ secret: true }}); console.log({code});")
    assert [line["message"] for line in chat.answer(answer).result["logs"]] == [logged]


def test_it_is_masked_in_the_error_of_a_later_resume(talk):
    chat = talk("""
        const pin = await reply("PIN?", { secret: true });
        await reply("Sure?");
        throw new Error(`wrong PIN ${pin}`);""")
    assert chat.answer("4821", "yes").result["error"]["message"] == "wrong PIN [secret]"
    assert "PIN 4821" not in json.dumps(chat.result)


def test_an_amount_that_equals_it_reaches_the_caller(talk):
    chat = talk("""
        await reply("Security code?", { secret: true });
        await reply("Pay 150 dollars?");
        return { response: { paid: 150 } };""")
    assert chat.answer("150").said == "Pay 150 dollars?"
    assert chat.answer("yes").response == {"paid": 150}


def test_a_short_secret_parameter_is_masked_in_logs(talk):
    chat = talk("console.log('cvc', parameters.code)", SECRET_CODE, parameters={"code": "737"})
    assert chat.result["logs"][0]["message"] == "cvc [secret]"
