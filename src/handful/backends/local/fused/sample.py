"""The text on which int8 measures each channel's mean and size.

It is the same for every user, so a model is quantised in one way whatever it is then asked. Any
change to it changes the answers in int8.
"""

EXAMPLES = (
    ("I was charged twice for order #48213, and nobody answers my emails!!", "billing"),
    ("a warm , funny film that never quite earns its ending .", "mixed"),
    ("Operating profit rose to EUR 13.1 mn from EUR 8.7 mn in the third quarter of 2019.", "good"),
    ("Which river runs through the capital of Hungary?", "place"),
    ("El paquete llegó tarde y la caja estaba rota. ¿Me devuelven el dinero?", "delivery"),
    ("@sam_k lol no way 😂 see u at 8 https://example.com/x7Qp", "not spam"),
    ("We may end this Agreement at any time, without notice or liability to you.", "termination"),
    ("TypeError: cannot read property 'map' of undefined in `render()` after v2.4.1", "bug"),
    ("这家店的服务很好,但是价格有点贵。", "neutral"),
    (
        "Cells were incubated for 24 h at 37 °C, as described previously (Lee et al., 2011).",
        "method",
    ),
    ("United beat the champions 3-1 on Sunday, with two late goals from their captain.", "sports"),
    ("Das Wetter war schlecht, aber das Hotel hat uns sehr gut gefallen.", "positive"),
    ("set an alarm for six thirty tomorrow", "alarm"),
    ("Terrible. The battery died within a week, so DO NOT buy this.", "negative"),
)

TEXTS = [text for text, _ in EXAMPLES]
PROMPT = "Give each text its label.\n\n" + "".join(
    f"Text: {text}\nLabel: {label}\n" for text, label in EXAMPLES
)

# Not in the sample, and so fit to check an encoder on.
OTHER_TEXTS = [
    "My new card has not arrived yet.",
    "Who wrote the opera, and in which year was it first staged?",
    "Shares fell 4% after the bank cut its forecast.",
    "La película es lenta y aburrida.",
]

# For an entailment model: every second text has its own label.
PAIRS = [
    (text, f"This example is {EXAMPLES[i - i % 2][1]}.") for i, (text, _) in enumerate(EXAMPLES)
]
OTHER_PAIRS = [
    (text, f"This example is {label}.")
    for text, label in zip(OTHER_TEXTS, ("a complaint", "sports", "finance", "praise"), strict=True)
]
