import json
import logging
import logging.config

from django.conf import settings

from adminui import logs


def test_a_json_log_line_carries_the_request_id_of_its_reply(signed_in, capsys):
    auditor = signed_in("auditor")
    logging.config.dictConfig(logs.config(as_json=True, level="INFO"))
    try:
        reply = auditor.get("/runs/?actor=someone")
        line = json.loads(capsys.readouterr().err)
    finally:
        with capsys.disabled():
            logging.config.dictConfig(settings.LOGGING)
    assert (line["event"], line["request_id"]) == ("GET /runs/ 200 by auditor", reply["X-Request-Id"])
