from django.db import migrations, models

from adminui.capabilities.models import SNAPSHOT_GUARD, source_kinds


class Migration(migrations.Migration):
    dependencies = [
        ("capabilities", "0002_grant_network"),
    ]

    operations = [
        migrations.AlterField(
            model_name="source",
            name="kind",
            field=models.CharField(choices=source_kinds, max_length=40),
        ),
        migrations.RunPython(
            lambda apps, editor: SNAPSHOT_GUARD.set(editor.connection, True),
            lambda apps, editor: SNAPSHOT_GUARD.set(editor.connection, False),
        ),
    ]
