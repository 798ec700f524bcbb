"""The workbench as a web page.

`server` owns the socket and the workers, `app` routes requests, and `handlers` converts a `form` to API calls.
"""
