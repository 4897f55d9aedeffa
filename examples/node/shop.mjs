// Queueing from Node, with nothing but pg.

/** The order and its item commit together, or neither does. `client` is one connection, not a pool. */
export async function placeOrder(client, customer) {
  await client.query("begin");
  try {
    const { rows } = await client.query("insert into orders (customer) values ($1) returning id", [customer]);
    // pg gives a bigint as text, which keeps all its digits.
    const { id } = rows[0];
    await client.query("select backroom.enqueue('shipments', $1, key => $2)", [JSON.stringify({ id }), customer]);
    await client.query("commit");
    return id;
  } catch (error) {
    await client.query("rollback");
    throw error;
  }
}
