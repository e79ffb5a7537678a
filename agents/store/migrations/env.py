from alembic import context

# The caller owns the transaction, so that a migration happens whole or not at all.
context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
