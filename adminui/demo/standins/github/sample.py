"""What the stand-in's repositories hold. One test of `website` fails."""

_WEBSITE = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# Website\n\nTest it with `python3 -m unittest`, and serve it with `python3 -m http.server`.\n",
    "index.html": '<!doctype html>\n<html lang="en">\n<title>Acme</title>\n<h1>Acme</h1>\n</html>\n',
    "slugs.py": '''import re


def slugify(title):
    """The part of a page's address that names it."""
    return re.sub(r"[^a-z0-9]+", "-", title.lower())
''',
    "test_slugs.py": """import unittest

from slugs import slugify


class Slugs(unittest.TestCase):
    def test_words_are_joined_by_dashes(self):
        self.assertEqual(slugify("Release notes"), "release-notes")

    def test_a_slug_does_not_end_in_a_dash(self):
        self.assertEqual(slugify("Hello, world!"), "hello-world")
""",
}


def files_of(repository: str) -> dict[str, str]:
    return _WEBSITE if repository == "website" else {"README.md": f"# {repository.capitalize()}\n"}
