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
    finally:
        with capsys.disabled():
            logging.config.dictConfig(settings.LOGGING)
    # An earlier test's stand-in may log as it stops.
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    events = [line["event"] for line in lines if line.get("request_id") == reply["X-Request-Id"]]
    assert events == ["GET /runs/ 200 by auditor"]
