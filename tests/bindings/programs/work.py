"""Something to profile, also as a WSGI application that is configured before the workers fork."""

import os
import time

import pyrometer


def burn(seconds=0.3):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def configure(**options):
    url = os.environ["URL"]
    pyrometer.configure(application_name="app", server_address=url, sample_rate=500, **options)


def make_app():
    def app(environ, start_response):
        with pyrometer.tag_wrapper({"path": environ["PATH_INFO"]}):
            burn()
        start_response("200 OK", [])
        return [b"%d" % os.getpid()]

    configure(report_pid=True)
    return app
