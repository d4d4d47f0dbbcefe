import pytest

from adminui.clients.turnkey import TurnkeyRefused


@pytest.fixture
def refusal():
    def caught(call, *arguments):
        with pytest.raises(TurnkeyRefused) as raised:
            call(*arguments)
        return raised.value

    return caught
