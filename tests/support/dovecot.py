"""A real IMAP server on loopback. Any name may log in, and gets a mailbox of its own."""

import grp
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import parse_qs

import trustme
from imapclient import IMAPClient
from loopback import Server

PROGRAM = shutil.which("dovecot", path="/usr/sbin:/usr/local/sbin")
PASSWORD = "correct-horse-battery"

_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
auth_failure_delay = 0
mail_fsync = never
first_valid_uid = 1
default_login_user = {login}
default_internal_user = {user}
default_internal_group = {group}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
mail_location = maildir:~/Maildir
namespace inbox {{
  inbox = yes
  mailbox Sent {{
    auto = create
    special_use = \\Sent
  }}
}}
auth_mechanisms = plain xoauth2
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
passdb {{
  driver = static
  mechanisms = plain
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
"""


def unusable():
    """Why the tests cannot start Dovecot here, if they cannot."""
    if not PROGRAM:
        return "Dovecot is not installed (apt-get install dovecot-imapd)"
    version = subprocess.run([PROGRAM, "--version"], capture_output=True, text=True).stdout
    return "" if version.startswith("2.3") else f"these settings are for Dovecot 2.3, not {version}"


class Dovecot:
    def __init__(self):
        # Not under pytest's folder: that is closed to other users, and too long for a socket.
        self._folder = Path(tempfile.mkdtemp(prefix="dovecot-", dir="/tmp"))
        self._folder.chmod(0o755)
        self.port, self.starttls_port = _free_ports()
        self.ca_file = str(self._folder / "ca.pem")
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self._folder / "server.pem")
        self._owners, self._issuer = {}, Server()
        self._issuer.script(self._introspect)
        (self._folder / "oauth2.conf").write_text(
            f"introspection_url = {self._issuer.url}/\nintrospection_mode = post\n"
            "active_attribute = active\nactive_value = true\n"
        )
        self._process = subprocess.Popen([PROGRAM, "-F", "-c", self._write_settings()])
        self._wait_until_it_answers()

    def log_in(self, account):
        trust = ssl.create_default_context(cafile=self.ca_file)
        client = IMAPClient("127.0.0.1", self.port, ssl_context=trust, timeout=20)
        client.login(account, PASSWORD)
        return client

    def token_for(self, account):
        self._owners[token := f"example-{uuid.uuid4().hex}"] = account
        return token

    def _introspect(self, request):
        owner = self._owners.get(parse_qs(request.body.decode())["token"][0])
        return {"active": bool(owner), "email": owner or ""}

    def close(self):
        self._issuer.close()
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write_settings(self):
        # Dovecot will not touch mail as root.
        is_root = os.getuid() == 0
        user = pwd.getpwnam("dovecot") if is_root else pwd.getpwuid(os.getuid())
        (self._folder / "mail").mkdir()
        os.chown(self._folder / "mail", user.pw_uid, user.pw_gid)
        path = self._folder / "dovecot.conf"
        path.write_text(
            _SETTINGS.format(
                folder=self._folder,
                login="dovenull" if is_root else user.pw_name,
                user=user.pw_name,
                group=grp.getgrgid(user.pw_gid).gr_name,
                port=self.port,
                starttls_port=self.starttls_port,
                password=PASSWORD,
            )
        )
        return path

    def _wait_until_it_answers(self):
        for _ in range(200):
            try:
                self.log_in("probe").logout()
                return
            except OSError:
                time.sleep(0.05)
        self.close()
        raise RuntimeError("Dovecot did not start; its complaint is on stderr")


def _free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]
