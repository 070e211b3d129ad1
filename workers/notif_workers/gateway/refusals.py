"""The gateway's own answers, in the shape that the caller's client expects of an error."""

from aiohttp import web

from notif_router.llm.dialects.request import Dialect

_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    413: "request_too_large",
    426: "invalid_request_error",
    502: "api_error",
}


class RefusalError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message

    def response(self, dialect: Dialect) -> web.Response:
        error = {"type": _TYPES[self.status], "message": f"notif-router: {self.message}"}
        body = {"error": error | {"code": self.code, "param": None}}
        # OpenAI's and Anthropic's clients obey this header.
        headers = {} if self.status >= 500 else {"x-should-retry": "false"}
        shapes = {
            "openai": body,
            "anthropic": {"type": "error", "error": error},
            "gemini": {"error": {"code": self.status, "message": error["message"], "status": self.code.upper()}},
            "ollama": {"error": error["message"]},
        }
        return web.json_response(shapes[dialect], status=self.status, headers=headers)
