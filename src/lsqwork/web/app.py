"""The routes. They keep no state, accept only same-origin requests, and leave all computation to workers."""

from collections.abc import Callable, Iterable
from functools import cache
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, jsonify, request, send_file
from werkzeug.exceptions import RequestEntityTooLarge

from lsqwork import limits
from lsqwork.api.process_pool import PoolBusyError
from lsqwork.errors import InputError, LimitError, LsqworkError
from lsqwork.i18n import BUILTIN_TEMPLATES, LANGUAGES
from lsqwork.options import Options
from lsqwork.report import fonts
from lsqwork.report.pipeline import render_stylesheet
from lsqwork.web import handlers
from lsqwork.web.error_messages import serialize_error
from lsqwork.web.form import Form, Upload
from lsqwork.web.page import render_page

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
RETRY_SECONDS = 2
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; font-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}

type Executor = Callable[..., Any]  # runs `function(*arguments)`, as `ProcessPool.call` does


def create_app(run_check: Executor, run_report: Executor, options: Options, allowed_hosts: Iterable[str] = ()) -> Flask:
    """Create the app.

    Args:
        run_check: Runs the live checks of sheets.
        run_report: Runs the fits, derivations and downloads, which are slower and must not delay the checks.
        options: The default language, and the templates.
        allowed_hosts: The values of the Host header to accept, besides the loopback names.
    """
    app = Flask(__name__, static_folder=BUILTIN_TEMPLATES / "web", static_url_path="/static")
    app.config.update(MAX_CONTENT_LENGTH=limits.REQUEST_BYTES, MAX_FORM_MEMORY_SIZE=limits.REQUEST_BYTES)
    host_names = {name.lower() for name in (*LOOPBACK_NAMES, *allowed_hosts)}
    load_page, load_stylesheet = cache(render_page), cache(render_stylesheet)

    def get_request_options() -> Options:
        lang = request.args.get("lang")
        return options.with_changes(lang=lang if lang in LANGUAGES else None)

    def read_form() -> Form:
        file = request.files.get("file")
        return Form(request.form.to_dict(), Upload(file.filename or "", file.read()) if file else None)

    @app.before_request
    def check_origin() -> Response | None:
        """Reject DNS rebinding and cross-site requests. The origin is https behind a TLS proxy."""
        origins = (None, f"http://{request.host}", f"https://{request.host}")
        if urlsplit(f"//{request.host}").hostname in host_names and request.headers.get("Origin") in origins:
            return None
        message = InputError("web.forbidden").message(get_request_options().lang, options.templates)
        return Response(message, 403, mimetype="text/plain")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(SECURITY_HEADERS)
        response.headers["Cache-Control"] = "no-cache" if request.method == "GET" else "no-store"
        return response

    @app.get("/")
    def get_page() -> str:
        return load_page(get_request_options())

    @app.get("/report.css")
    def get_report_stylesheet() -> Any:
        response = Response(load_stylesheet(options), mimetype="text/css")
        response.add_etag()
        return response.make_conditional(request)

    @app.get("/japanese.ttf")
    def get_japanese_font() -> Response:
        return send_file(fonts.get_japanese_font_path())

    @app.post(f"/<any({', '.join(handlers.TABS)}):tab>")
    def post_preview(tab: str) -> tuple[Response, int]:
        run = run_check if tab == "check" else run_report
        preview = run(handlers.render_preview, tab, read_form(), get_request_options())
        return jsonify(preview), 422 if "error" in preview else 200

    @app.post(f"/<any({', '.join(handlers.TABS)}):tab>/<any({', '.join(handlers.DOWNLOAD_SUFFIXES)}):format>")
    def post_download(tab: str, format: str) -> Response:
        name, content = run_report(handlers.render_download, tab, read_form(), get_request_options(), format)
        return send_file(BytesIO(content), as_attachment=True, download_name=name)

    @app.post("/text")
    def post_text() -> Response:
        return jsonify(text=run_check(handlers.decode_upload, read_form()))

    @app.errorhandler(LsqworkError)
    def handle_error(error: LsqworkError) -> tuple[Response, int]:
        return jsonify(error=serialize_error(error, request.form, get_request_options())), 422

    @app.errorhandler(RequestEntityTooLarge)
    def handle_too_large(_: Exception) -> tuple[Response, int]:
        error = LimitError("web.too-large", megabytes=limits.REQUEST_BYTES // 10**6)
        return jsonify(error=serialize_error(error, {}, get_request_options())), 413

    @app.errorhandler(PoolBusyError)
    def handle_busy(_: Exception) -> tuple[Response, int, dict[str, str]]:
        error = serialize_error(LimitError("web.busy"), {}, get_request_options())
        return jsonify(error=error), 503, {"Retry-After": str(RETRY_SECONDS)}

    return app
