"""The threads that read the database for open sockets.

Sockets read several times a second, so these keep their connections, as Channels' own do not.
"""

from sessions.database_threads import DatabaseThreads

read = DatabaseThreads(4)
