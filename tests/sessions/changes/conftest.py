from tests.support.changed import work as work
