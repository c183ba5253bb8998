"""The variables by which each kind of client finds its server."""

from benchreport.api import Connection


def client_environment(connection: Connection) -> dict[str, str]:
    host, port = connection.host or "", str(connection.port)
    if connection.dialect == "postgres":
        names = {"PGHOST": connection.socket or host, "PGPORT": port, "PGUSER": connection.user}
        return names | {"PGPASSWORD": connection.password, "PGDATABASE": connection.database}
    return {
        "MYSQL_HOST": host or "localhost",
        "MYSQL_TCP_PORT": port,
        "MYSQL_UNIX_PORT": connection.socket or "",
        "MYSQL_USER": connection.user,
        "MYSQL_PWD": connection.password,
        "MYSQL_DATABASE": connection.database,
    }
