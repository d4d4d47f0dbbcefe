import pytest

from tests.fixtures.process import DEMO_PASSWORD
from tests.pages.looks import assert_every_page_is_sound

pytestmark = pytest.mark.slow


@pytest.mark.timeout(400)
def test_every_page_of_the_demo_is_accessible_fits_a_phone_and_loads_nothing_from_elsewhere(demo, sign_in):
    assert_every_page_is_sound(sign_in(demo.url, "admin", DEMO_PASSWORD), "demo", at_least=50)
