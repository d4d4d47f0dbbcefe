from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0003_duty_by_state"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(condition=models.Q(("ended_at", None)), fields=["id"], name="operation_unended"),
        ),
    ]
