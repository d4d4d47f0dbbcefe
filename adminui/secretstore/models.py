from django.db import models


class SealedSecret(models.Model):
    name = models.CharField(max_length=200, primary_key=True)
    sealed = models.BinaryField()
    stored_at = models.DateTimeField(auto_now=True)
