"""The user's mail behind one interface: Gmail, IMAP with SMTP, and a local Maildir."""
