import json
import random
from http.client import HTTPConnection


def choose_route(guard: str = "127.0.0.1:9477") -> str:
    """A route that the guard allows. Raises if there is none, or no guard."""
    connection = HTTPConnection(guard, timeout=2)
    connection.request("GET", "/guard")  # a 503 still names any routes that agree
    return str(random.choice(json.load(connection.getresponse())["allowed_routes"]))
