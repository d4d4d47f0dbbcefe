"""How the host says no."""

from starlette.responses import JSONResponse, Response


class Rejection(Exception):
    """The message is ours and fixed, or names a field. It never quotes a request or an exception."""

    def __init__(self, status: int, message: str, *, code: str | None = None) -> None:
        super().__init__(code or message)
        self.status = status
        self.message = message
        self.code = code

    def response(self) -> Response:
        """A launcher tells a taken pod from a failed setup, both 409, by whether the body is a string or an object."""
        return JSONResponse({"error": self.code, "message": self.message} if self.code else self.message, self.status)
