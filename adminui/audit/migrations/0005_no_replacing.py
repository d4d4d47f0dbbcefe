from django.db import migrations

from adminui.audit.guard import set_append_only


class Migration(migrations.Migration):
    dependencies = [("audit", "0004_request_tail")]
    operations = [
        migrations.RunPython(lambda apps, editor: set_append_only(editor.connection, True), migrations.RunPython.noop)
    ]
