/** The JVM turns faults into exceptions, and runs shutdown hooks on SIGTERM. */
public class Workers {
    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(() -> {
            try {
                recurse(0);
            } catch (StackOverflowError error) {
                System.out.println("overflow caught");
            }
        }, "java-worker");
        worker.start();
        worker.join();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
        new ProcessBuilder("sh", "-c", "kill " + ProcessHandle.current().pid()).start();
        Thread.sleep(60000);
    }
}
