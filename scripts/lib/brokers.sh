# shellcheck shell=bash
# ActiveMQ and RabbitMQ, which the tests start for themselves. Neither is installed as a service.

# Exports TEST_ACTIVEMQ_CLASSPATH, unless it is set.
need_activemq() {
  need jdk has_jdk apt=default-jdk-headless apt_version=1.17 brew=openjdk conda='openjdk>=17'
  # The libraries alone: Debian's `activemq` adds a service. XStream converts a MapMessage for STOMP.
  need activemq find_activemq apt="libactivemq-java libxstream-java libjettison-java" brew=activemq
  export TEST_ACTIVEMQ_CLASSPATH
}

has_jdk() { jdk_is_recent || { have brew && use_folder "$(brew --prefix)/opt/openjdk/bin" jdk_is_recent; }; }

jdk_is_recent() { reports_version 17.0 javac -version; }

find_activemq() {
  [[ -z ${TEST_ACTIVEMQ_CLASSPATH:-} ]] || return 0
  local folder
  if have brew && folder=$(brew --prefix)/opt/activemq/libexec/lib && [[ -d $folder ]]; then
    TEST_ACTIVEMQ_CLASSPATH="$folder/*:$folder/optional/*"
    return
  fi
  local name jars=''
  for name in activemq-{broker,client,jaas,kahadb-store,openwire-legacy,protobuf,stomp} \
    geronimo-{j2ee-management-1.1-spec,jms_1.1_spec} hawtbuf jackson-{annotations,core,databind} \
    slf4j-{api,simple} xstream xpp3 jettison; do
    [[ -f /usr/share/java/$name.jar ]] || return 1
    jars+=:/usr/share/java/$name.jar
  done
  TEST_ACTIVEMQ_CLASSPATH=${jars#:}
}

# Exports TEST_RABBITMQ_BIN, unless it is set. That folder stays off PATH, as it holds many other programs.
need_rabbitmq() {
  # Debian's package is not used: it would start a service, and Debian 12's predates RabbitMQ 4's AMQP 1.0.
  need rabbitmq find_rabbitmq brew=rabbitmq conda='rabbitmq-server>=4.2'
  export TEST_RABBITMQ_BIN
}

find_rabbitmq() {
  [[ -z ${TEST_RABBITMQ_BIN:-} ]] || return 0
  # shellcheck disable=SC2154 # From common.sh.
  if [[ -x $cache/rabbitmq/bin/rabbitmq-server ]]; then
    TEST_RABBITMQ_BIN=$cache/rabbitmq/bin
  elif have brew && [[ -x $(brew --prefix)/opt/rabbitmq/sbin/rabbitmq-server ]]; then
    TEST_RABBITMQ_BIN=$(brew --prefix)/opt/rabbitmq/sbin:$(brew --prefix erlang)/bin
  else
    return 1
  fi
}
