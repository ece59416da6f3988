from work import spin


def job():
    spin(0.2)  # line: job


job()
