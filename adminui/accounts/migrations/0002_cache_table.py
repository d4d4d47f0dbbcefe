"""Sign-in attempts are counted in a database cache, so that the limit holds across replicas."""

from django.core.management import call_command
from django.db import migrations


def create_table(apps: object, schema_editor: object) -> None:
    call_command("createcachetable")


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]
    operations = [migrations.RunPython(create_table, migrations.RunPython.noop)]
