// A JMS client. Arguments: PORT USER PASSWORD
// Each line of input is "DESTINATION COPIES PART,NAME,VALUE...", with names and values in hex and the body first.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;

public class Sender {
    record Order(int number) implements Serializable {}

    public static void main(String[] arguments) throws Exception {
        var answers = System.out;
        System.setOut(System.err);
        var factory = new ActiveMQConnectionFactory(arguments[1], arguments[2], "tcp://127.0.0.1:" + arguments[0]);
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            // A connection for each order outlasts any restart of the broker.
            var connection = factory.createConnection();
            try {
                send(connection.createSession(true, Session.SESSION_TRANSACTED), line.split(" "));
            } finally {
                connection.close();
            }
            answers.println("sent");
        }
    }

    static void send(Session session, String[] words) throws Exception {
        var producer = session.createProducer(destination(words[0]));
        for (int number = 0; number < Integer.parseInt(words[1]); number++) {
            producer.send(message(session, words, number));
            if (number % 1000 == 999) session.commit();
        }
        session.commit();
    }

    static Message message(Session session, String[] words, int number) throws Exception {
        Message message = null;
        for (int at = 2; at < words.length; at++) {
            var fields = words[at].split(",", -1);
            var name = text(fields[1]);
            var value = text(fields[2]).replace("{n}", Integer.toString(number));
            switch (fields[0]) {
                case "text" -> message = session.createTextMessage(value);
                case "bytes" -> {
                    var bytes = session.createBytesMessage();
                    bytes.writeBytes(HexFormat.of().parseHex(value));
                    message = bytes;
                }
                case "object" -> message = session.createObjectMessage(new Order(number));
                case "map" -> message = session.createMapMessage();
                case "map-string" -> ((MapMessage) message).setString(name, value);
                case "map-long" -> ((MapMessage) message).setLong(name, Long.parseLong(value));
                case "map-double" -> ((MapMessage) message).setDouble(name, Double.parseDouble(value));
                case "map-boolean" -> ((MapMessage) message).setBoolean(name, Boolean.parseBoolean(value));
                case "map-bytes" -> ((MapMessage) message).setBytes(name, HexFormat.of().parseHex(value));
                case "property" -> message.setStringProperty(name, value);
                case "plain-property" -> ((ActiveMQMessage) message).setProperty(name, value);
                case "correlation_id" -> message.setJMSCorrelationID(value);
                case "type" -> message.setJMSType(value);
                case "reply_to" -> message.setJMSReplyTo(destination(value));
                default -> throw new IllegalArgumentException(fields[0]);
            }
        }
        return message;
    }

    static ActiveMQDestination destination(String name) {
        return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }

    static String text(String hex) {
        return new String(HexFormat.of().parseHex(hex), StandardCharsets.UTF_8);
    }
}
