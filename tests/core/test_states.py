from django.apps import apps

from adminui.web.states import TONES


def test_every_state_of_every_model_has_been_given_a_tone():
    columns = [field for model in apps.get_models() for field in model._meta.fields if field.name.endswith("state")]
    states = {value for column in columns for value, _ in column.choices or ()}
    assert states
    assert sorted(states - TONES.keys()) == [], "add them to adminui/web/states.py"
