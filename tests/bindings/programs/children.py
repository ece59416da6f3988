"""children.py START_METHOD"""

import multiprocessing
import sys

from work import burn, configure

configure(report_pid=True)


def in_child():
    burn()


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    children = [context.Process(target=in_child) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()
        print(child.pid)
