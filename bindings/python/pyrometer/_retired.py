"""Names that pyroscope-io still has, and that only warn there too."""

import warnings
from typing import Callable


def _retired(name: str, advice: str) -> Callable[..., None]:
    def warn(*_args: object, **_options: object) -> None:
        warnings.warn(f"{name}() does nothing; {advice}", DeprecationWarning, stacklevel=2)

    return warn


stop = _retired("stop", "use shutdown()")
change_name = _retired("change_name", "call configure() again")
tag = _retired("tag", "use tag_wrapper()")
remove_tags = _retired("remove_tags", "use tag_wrapper()")
build_summary = _retired("build_summary", "remove the call")
test_logger = _retired("test_logger", "remove the call")
