from django import forms
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import ASCIIUsernameValidator
from pydantic import SecretStr

from adminui.accounts.roles import Role
from adminui.web.forms import Form, SecretField

ROLE_HELP = (
    "Admin: everything. Operator: provisions, launches and cleans up. Auditor: reads everything, changes nothing. "
    "Support: sees states and reasons but no prompts or answers, and may stop things but not start them."
)


class PasswordField(SecretField):
    def clean(self, value: object) -> SecretStr | None:
        password = super().clean(value)
        if password:
            validate_password(password.get_secret_value())
        return password


class NewPersonForm(Form):
    username = forms.CharField(max_length=150, validators=[ASCIIUsernameValidator()])
    role = forms.ChoiceField(choices=Role, initial=Role.AUDITOR, help_text=ROLE_HELP)
    password = PasswordField(help_text="At least 12 characters.")


class PersonForm(Form):
    role = forms.ChoiceField(choices=Role, help_text=ROLE_HELP)
    password = PasswordField(label="New password", required=False, help_text="Leave it empty to keep the present one.")


class OwnPasswordForm(Form):
    present = SecretField(label="Present password")
    password = PasswordField(label="New password", help_text="At least 12 characters.")
    again = SecretField(label="New password, again")

    def clean_again(self) -> None:
        if self.cleaned_data.get("password") not in (None, self.cleaned_data["again"]):
            raise forms.ValidationError("The two new passwords differ.")
