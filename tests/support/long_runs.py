"""A scripted model whose runs take many turns."""

from tests.support.project import obedient
from tests.support.server import completion


def turn_of(request):
    return 1 + sum(message["role"] == "tool" for message in request.messages)


def in_turns(count, usage=(100, 20)):
    """Writes a file in each turn but the last, in which it answers as `obedient` does."""

    def script(request):
        if not request.tools:
            return obedient(request)
        if (turn := turn_of(request)) < count:
            return completion(
                None, [("write_file", {"path": f"{turn}.txt", "content": "Done."})], usage=usage
            )
        return completion(obedient(request), usage=usage)

    return script
