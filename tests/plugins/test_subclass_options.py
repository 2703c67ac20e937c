"""The options that a plugin adds to those of `TransformerEncoder` decide whether its stored features are reused."""

from pydantic import SecretStr

from harness import Context, Incidental
from harness_plugins.encoders import TransformerEncoder, TransformerOptions


class CasingOptions(TransformerOptions):
    lower_case: bool = False
    token: SecretStr = SecretStr("")
    timeout: Incidental[int] = 10


class Casing(TransformerEncoder):
    def encode(self, units):
        return super().encode([[text.lower() if self.options.lower_case else text for text in unit] for unit in units])


def test_an_added_option_changes_the_fingerprint_unless_it_is_secret_or_incidental(tiny):
    def fingerprint(**options):
        return Casing(CasingOptions(model=tiny, **options), Context("cpu")).fingerprint()

    assert fingerprint(lower_case=True) != fingerprint()
    assert fingerprint(token="hunter2", timeout=5, batch_tokens=64) == fingerprint()
