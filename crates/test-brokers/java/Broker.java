// An ActiveMQ broker with its store in the current folder. Arguments: OPENWIRE_PORT STOMP_PORT USER PASSWORD

import java.util.List;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.security.AuthenticationUser;
import org.apache.activemq.security.SimpleAuthenticationPlugin;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;

public class Broker {
    public static void main(String[] arguments) throws Exception {
        var broker = new BrokerService();
        broker.setUseJmx(false);
        broker.setAdvisorySupport(false);
        var store = (KahaDBPersistenceAdapter) broker.getPersistenceAdapter();
        // Tests kill the process and not the machine, so what is written survives without a sync.
        store.setJournalDiskSyncStrategy("never");
        var user = new AuthenticationUser(arguments[2], arguments[3], "users");
        broker.setPlugins(new BrokerPlugin[] {new SimpleAuthenticationPlugin(List.of(user))});
        broker.addConnector("tcp://127.0.0.1:" + arguments[0]);
        broker.addConnector("stomp://127.0.0.1:" + arguments[1]);
        broker.start();
        System.out.println("The broker is ready");
        broker.waitUntilStopped();
    }
}
