"""`warmgate standin model`."""

from argparse import ArgumentParser, Namespace

from adminui.demo.standins.model.app import MODEL, StandInModel
from adminui.demo.standins.server import LoopbackServer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--pace", type=float, default=0.04, metavar="SECONDS", help="between words: %(default)s")


def serve(arguments: Namespace) -> dict[str, object]:
    model = StandInModel(pace=arguments.pace)
    url = LoopbackServer(model.app, arguments.port).url
    # The key is made up, and opens nothing but this process.
    return {"url": f"{url}/v1", "model": MODEL, "key": model.key, "standIn": True}
